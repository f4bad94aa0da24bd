import subprocess
import sys

# In a process of its own, because the redirection cannot be undone.
TASK = """
import os, shutil, sys
from pathlib import Path
from dagyard.core.mount import MOUNT, redirect_mount

redirect_mount(sys.argv[1])
data = Path(MOUNT, "data")
(data / "incoming").mkdir(parents=True)
(data / "incoming/a.part").write_text("rows")
(data / "incoming/a.part").rename(data / "incoming/a.csv")
shutil.copy(data / "incoming/a.csv", data / "copy.part")
os.replace(data / "copy.part", dst=f"{MOUNT}/data/copy.csv")
shutil.copytree(data / "incoming", data / "kept")
shutil.move(data / "kept", data / "moved")
shutil.rmtree(data / "incoming")
os.chdir(data)
Path("here.csv").write_text("rows")
"""


def test_python_code_copies_renames_and_removes_files_at_composers_mount_point(tmp_path):
    done = subprocess.run([sys.executable, "-c", TASK, tmp_path], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    left = {str(path.relative_to(tmp_path)): path.is_dir() or path.read_text() for path in tmp_path.glob("data/**/*")}
    assert left == {"data/copy.csv": "rows", "data/here.csv": "rows", "data/moved": True, "data/moved/a.csv": "rows"}
