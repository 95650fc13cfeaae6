"""From Gymnasium to a checked dimension: which of four lakes is the true one?"""

import gymnasium

import beopt

LAKES = {
    "classic": ["SFFF", "FHFH", "FFFH", "HFFG"],
    "open": ["SFFF", "FFFF", "FFFF", "FFFG"],
    "wall": ["SFFF", "FHHF", "FFFF", "FFFG"],
    "corner": ["SFFF", "FFFF", "FFHF", "HFFG"],
}

mdps = [
    beopt.MDP.from_gymnasium(
        gymnasium.make("FrozenLake-v1", desc=lake), 10, action_names=["left", "down", "right", "up"]
    )
    for lake in LAKES.values()
]
mdp, functions = mdps[0], beopt.FiniteClass.from_mdps(mdps, names=list(LAKES))

result = beopt.be_dimension(mdp, functions, "1/100", family="dirac", by_step=True)
print(result)
print(beopt.bellman_rank(mdp, functions))

result.save_certificate("lake-certificate.json")
print(beopt.check_certificate("lake-certificate.json"))
