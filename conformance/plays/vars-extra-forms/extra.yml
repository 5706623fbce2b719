from_file: "{{ word }}!"
