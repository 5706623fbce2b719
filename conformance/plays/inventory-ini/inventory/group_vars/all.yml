of_all: beside the inventory
of_dir: all
