//! Users and groups. The files are read directly, since a static binary cannot load the C library's name services.

/// One line of `/etc/passwd` or `/etc/group`.
pub(crate) struct Account {
    pub(crate) name: String,
    pub(crate) id: u32,
    fields: Vec<String>,
}

impl Account {
    pub(crate) fn gecos(&self) -> &str {
        self.field(4)
    }

    pub(crate) fn home(&self) -> &str {
        self.field(5)
    }

    pub(crate) fn shell(&self) -> &str {
        self.field(6)
    }

    fn field(&self, index: usize) -> &str {
        self.fields.get(index).map_or("", String::as_str)
    }
}

pub(crate) struct Accounts(Vec<Account>);

impl Accounts {
    pub(crate) fn users() -> Self {
        Self::read("/etc/passwd")
    }

    pub(crate) fn groups() -> Self {
        Self::read("/etc/group")
    }

    fn read(path: &str) -> Self {
        let account = |line: &str| {
            let fields: Vec<String> = line.split(':').map(str::to_owned).collect();
            Some(Account { name: fields.first()?.clone(), id: fields.get(2)?.parse().ok()?, fields })
        };
        Self(std::fs::read_to_string(path).unwrap_or_default().lines().filter_map(account).collect())
    }

    pub(crate) fn by_id(&self, id: u32) -> Option<&Account> {
        self.0.iter().find(|account| account.id == id)
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<&Account> {
        self.0.iter().find(|account| account.name == name)
    }

    pub(crate) fn name_of(&self, id: u32) -> Option<&str> {
        self.by_id(id).map(|account| account.name.as_str())
    }

    /// The name, or else the number.
    pub(crate) fn label(&self, id: u32) -> String {
        self.name_of(id).map_or_else(|| id.to_string(), str::to_owned)
    }

    /// The number that a name or a number stands for.
    pub(crate) fn id_of(&self, name: &str) -> Option<u32> {
        name.parse().ok().or_else(|| self.by_name(name).map(|account| account.id))
    }
}
