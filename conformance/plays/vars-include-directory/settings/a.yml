{a: 1, last: a}
