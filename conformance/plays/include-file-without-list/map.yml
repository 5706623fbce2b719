debug:
