"""A small task that needs no input."""

from crowdstan._apps.serve.items import Item

_ANIMALS = {
    "mammal": "otter wombat narwhal pangolin tapir bat armadillo manatee lemur okapi",
    "bird": "heron kiwi penguin albatross cassowary hoopoe puffin toucan shrike ibis",
    "reptile": "gecko iguana gharial tuatara terrapin skink mamba chameleon caiman adder",
    "amphibian": "newt axolotl caecilian toad salamander olm mudpuppy bullfrog hellbender siren",
}
CLASSES = list(_ANIMALS)
ITEMS = [Item(name, name) for name in sorted(" ".join(_ANIMALS.values()).split())]
GOLD = {name: kind for kind, names in _ANIMALS.items() for name in names.split()[:2]}
INSTRUCTIONS = "Say which class each animal belongs to. Skip any that you don't know."
