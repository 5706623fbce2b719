merged: {added: 1}
