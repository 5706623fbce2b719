branch: main
folder: configmaps
prune: false
