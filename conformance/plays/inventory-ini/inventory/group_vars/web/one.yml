of_dir: web
