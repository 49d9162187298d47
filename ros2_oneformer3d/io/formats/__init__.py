"""One module for each kind of file: `read(path, hints)`, and `write(file, cloud, result)` if it can hold labels."""
