# The variables of the recorded and the generated cases.
word: hello
blank: ""
digits: "8080"
decimal: "1.50"
sentence: the quick brown fox jumps over the well-known lazy dog--twice
lines: "one\ntwo\n\n  three\n"
accented: "Ünï çödé ß 😀"
odd: "it's \"q\" \\ <a href='x'>&amp;</a>\ttab"
listlike: "[1, 'a', true]"
image: hub.test/acme/app:1.2.3
url: https://bob:pw@Db.Example.com:5432/a/b.tar.gz?x=1&y=2#top
document: |
  server: {port: 80, tls: no, hosts: [a, b], tag: 1.10, empty: }
  mode: 0644
size: 3
zero: 0
negative: -7
huge: 12345678901234567890123
ratio: 0.75
flag: true
lowered: false
nothing: null
day: 2024-03-09
moment: 2024-03-09 10:20:30
names: [web, db, Cache, web]
ports: [443, 80, 8080, 80]
empty: []
mixed: [1, a, null, true, 2.5, [x, [y]], {k: v}]
labels: {app: web, tier: db, app.kubernetes.io/name: pg}
counts: {b: 2, a: 1, C: 3}
bare: {}
spec:
  replicas: 2
  image: {repo: hub.test/acme/app, tag: "1.20"}
  ports: [80, 443]
  tls: null
  debug: false
  items: [x]
override:
  image: {tag: latest}
  ports: [443, 8443]
  extra: {a: 1}
pods:
  - {name: web-1, phase: Running, ready: true, restarts: 0, ports: [80], meta: {zone: a}}
  - {name: db-0, phase: Pending, ready: false, restarts: 3, ports: [5432, 9187], meta: {zone: B}, node: n2}
  - {name: Web-0, phase: Running, ready: true, restarts: 1, ports: [], meta: {zone: a}, node: n1}
result: {changed: true, failed: false, rc: 0, results: [{changed: false}]}
alias: "{{ size }}"
derived: "{{ size + 1 }}"
greeting: "{{ word }} world"
copied: "{{ names }}"
tree: {size: "{{ size }}", twice: "{{ size * 2 }}", all: ["{{ size > 1 }}", "{{ ports }}", "{{ nothing }}"]}
broken: "{{ missing }}"
half_broken: {good: 1, bad: "{{ missing.deeper }}"}
danger: !unsafe "{{ word }}"
foreign: !unsafe {note: "{% if %}", count: 2}
