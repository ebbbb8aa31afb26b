command: [node, agent.js]
cases: ../shop/cases.yaml
contracts: ../shop/contracts.yaml
evals: [tracelint]
