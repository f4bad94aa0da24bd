"""What a clone without Git LFS has in place of a large file."""

# dagyard: library

LFS_POINTER_START = b"version https://git-lfs.github.com/spec/"
