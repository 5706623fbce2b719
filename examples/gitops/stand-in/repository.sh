#!/bin/sh
# Stands in for a git server: makes a repository at the path $1, and prints a ConfigSource that follows it.
# Its branch `main` holds the configmaps folder beside this script; `next` changes one ConfigMap and drops the other.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
commit() { git add --all && git -c user.name=example -c user.email=example@example.com commit --quiet -m "$1"; }

mkdir "$1"
cp -R "$(dirname "$0")/configmaps" "$1"
cd "$1"
git init --quiet
git symbolic-ref HEAD refs/heads/main
commit "Open the shop"

git checkout --quiet -b next
rm configmaps/features.yaml
git show main:configmaps/shop.yaml | sed s/EUR/CHF/ > configmaps/shop.yaml
commit "Move to Switzerland"
git checkout --quiet main

cat <<EOF
apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
spec:
  url: "$PWD"
EOF
