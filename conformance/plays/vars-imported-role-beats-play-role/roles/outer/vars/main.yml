owner: outer
