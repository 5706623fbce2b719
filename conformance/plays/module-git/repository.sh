set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com
commit() { echo "$1" > file; git add file; git commit -qm "$1"; }
git init -q -b main "$1"
cd "$1"
commit one
git tag -a v1 -m v1
commit two
git checkout -qb next
commit three
git checkout -q main
