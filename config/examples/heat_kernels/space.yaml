target: yield
goal: max
factors:
  ligand: [XPhos, SPhos, PPh3, dppf, None]
  base: [K2CO3, Cs2CO3, KOtBu]
  solvent: [toluene, dioxane, DMF, water]
  stirring: {type: ordered, levels: [slow, medium, fast]}
  temperature: {low: 60, high: 120, step: 15}
forbidden:
  - {base: KOtBu, solvent: water}
  - {solvent: [water, dioxane], temperature: {low: 101}}
