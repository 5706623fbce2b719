from ansible.errors import AnsibleFilterError


def refuse(value):
    print("a plugin may print")
    raise AnsibleFilterError("not this one")


class FilterModule:
    def filters(self):
        return {
            "twice": lambda value, times=2: value * times,
            "shown": lambda value: "is " + repr(value),
            "counted": lambda count: (number for number in range(count)),
            "to_uuid": lambda value: "the project's own",
            "refuse": refuse,
        }
