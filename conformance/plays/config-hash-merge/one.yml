settings: {one: 1}
