x-base: &base {kind: llvm-inline, limits: {decisions: 10, deadline: 1s, growth: 2}}
dir: /run/a
log: info
plugins: [a, ~/b]
pipe_users: [0, all]
records: {dir: r, keep: all, max_size: 1G, max_age: 3d}
limits: {jobs: 5, jobs_per_user: none, header_size: 1K, line_length: 1M, tensor_size: 99, stall: 1s, drain: 5m}
environments:
  a: {<<: *base, policy: {name: "p:f", seed: 1, isolate: yes, more: [1, {deep: no}]}, reward: size, llvm: 19}
  b: {kind: llvm-evict, policy: random}
jobs:
  - match: {compiler: "clang*", source: ["*.c"], args: -c, cwd: "/s?c", user: 0}
    environment: [a, b]
  - {match: {pipe: "p*"}, environment: []}
