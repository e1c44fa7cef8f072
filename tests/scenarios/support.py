UNEMPLOYMENT = "Unemployment rate"
GROWTH = "Real GDP growth"


def column(paths, name=UNEMPLOYMENT):
    return paths.values[..., paths.variables.index(name)]


def convex_loss(paths):
    return ((column(paths) - 4).clip(0) ** 2).sum(axis=1)


LOSS_FILE = """
def loss(paths):
    return (paths.values[..., paths.variables.index("Unemployment rate")] - 4).clip(0) ** 2
"""
