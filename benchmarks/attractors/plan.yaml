# What `make benchmark` runs. docs/benchmark.md explains the cases and the scores.

# A suite's systems are dealt out to its parts in order of name. One job fits one part.
suites:
  flows: {systems: flows, parts: 8, rows: [50000], noise: [0.1]}
  maps: {systems: maps, parts: 1, rows: [5000], noise: [0.05]}
  # The same cases as flows, in smaller parts for the slow methods.
  few_flows: {systems: flows, parts: 24, rows: [50000], noise: [0.1]}
  scalar: {systems: flows, parts: 8, rows: [50000], noise: [0.1], scalar: true}
  short: {systems: flows, parts: 8, rows: [2000], noise: [0.1]}
  noise: {systems: flows, parts: 8, rows: [50000], noise: [0.0, 0.3, 0.5]}
  regimes:
    {systems: Lorenz63, parts: 1, rows: [100000], noise: [0.1, 0.3, 0.5], process_noise: [0.1, 0.3, 0.5]}
  lorenz96: {systems: Lorenz96Ten, parts: 1, rows: [20000], noise: [0.1]}
  long: {systems: Lorenz63, parts: 1, rows: [50000, 500000], noise: [0.1]}
  recipe: {systems: Lorenz63, parts: 1, rows: [50000], noise: [0.1]}

# palrnn's commands. The other methods are cloud, sindy, weak-sindy and reservoir.
commands:
  default: {options: [], finetune: false}
  forcing: {options: [--method, itf], finetune: true}
  paper: {options: [--tau, "16"], finetune: true}

# The methods that run on each suite and half. Without `parts`, all parts run.
runs:
  - {suite: flows, half: held-out, methods: [default, reservoir, weak-sindy]}
  - {suite: flows, half: held-out, methods: [cloud], parts: [0, 1, 2, 3]}
  - {suite: flows, half: held-out, methods: [sindy], parts: [0, 1, 2]}
  - {suite: maps, half: held-out, methods: [cloud, default, reservoir, sindy]}
  - {suite: few_flows, half: held-out, methods: [forcing], parts: [0]}
  - {suite: scalar, half: held-out, methods: [default], parts: [0, 1, 2]}
  - {suite: short, half: held-out, methods: [default], parts: [0]}
  - {suite: noise, half: held-out, methods: [default], parts: [0]}
  - {suite: regimes, half: development, methods: [default]}
  - {suite: lorenz96, half: development, methods: [default]}
  - {suite: long, half: development, methods: [default]}
  - {suite: recipe, half: development, methods: [paper]}
