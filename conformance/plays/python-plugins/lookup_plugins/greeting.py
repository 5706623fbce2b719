from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: greeting
options:
  word:
    default: hello
"""


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        self.set_options(var_options=variables, direct=kwargs)
        return [f"{self.get_option('word')} {term}{variables['mark']}" for term in terms]
