# The service's config. `ccgymd --check --config FILE` checks it, and `systemctl reload ccgym`
# applies it. Relative paths start from this file. The reference is docs/config.md.

# NAME.so in this folder is the policy NAME. It is searched before the shipped ones.
plugins: policies

records:
  dir: /var/lib/ccgym/jobs
  keep: failures        # none | failures | all
  max_size: 1G
  max_age: 30d

# Who besides root may make pairs in /run/ccgym/pipes: names, uids, or all.
pipe_users: []

# A kind that has no environment here gets one of its own name, with the default policy.
environments:
  llvm-inline:
    kind: llvm-inline
    policy: default     # what the compiler would have done
  # halide:
  #   kind: halide
  #   policy: anneal
  # inliner:
  #   kind: llvm-inline
  #   policy: model     # the shipped one, or {name: model, file: mine.safetensors}

# The first match wins, and a job that matches nothing gets no advice.
jobs:
  # - match: {compiler: "clang*", source: "*/firmware/*"}
  #   environment: inliner
  # - match: {compiler: "*generator*"}
  #   environment: halide
  - match: {pipe: "*"}
    environment: [llvm-inline, llvm-evict, llvm-priority]
  - environment: llvm-inline
