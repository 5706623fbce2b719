# For the fields that a @KIND@ leaves out.
message: Hello
