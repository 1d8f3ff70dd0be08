# A mask for a small clip of wires. The short training and refinement keep the example quick.
cases:
  lithography:
    wires:
      input: lithography/wires.glp
      method: tokman
      correction: {steps: 100}
      network: {clips: 16, updates: 20}
