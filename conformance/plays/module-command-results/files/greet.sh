#!/bin/sh
echo "hello $1"
test "$1" != fail
