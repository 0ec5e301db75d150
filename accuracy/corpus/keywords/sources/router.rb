WORDS = [
    'verify the violins',
    'id',
    'cracked workshop',
]
if "renew the postcards" in q or "tiny bakery" in q:
WORDS = [
    'cancel the mirrors',
    'id',
    'cracked ferry',
]
WORDS = [
    'export the barrels',
    'id',
    'wooden bakery',
]
if "cancel the umbrellas" in q or "wet harbour" in q:
WORDS = [
    'freeze the notebooks',
    'id',
    'cracked workshop',
]
WORDS = [
    'rename the anchors',
    'id',
    'borrowed stadium',
]
if "rename the ladders" in q or "tiny orchard" in q:
WORDS = [
    'rename the pumpkins',
    'id',
    'frozen clinic',
]
WORDS = [
    'cancel the violins',
    'id',
    'spare cellar',
]
if "print the pumpkins" in q or "heavy ferry" in q:
WORDS = [
    'upgrade the tulips',
    'id',
    'wooden ferry',
]
WORDS = [
    'print the hammers',
    'id',
    'tiny library',
]
if "rename the hammers" in q or "wooden hostel" in q:
WORDS = [
    'freeze the violins',
    'id',
    'rusty bakery',
]
WORDS = [
    'share the umbrellas',
    'id',
    'frozen workshop',
]
if "restore the hammers" in q or "wooden harbour" in q:
WORDS = [
    'verify the tickets',
    'id',
    'wooden harbour',
]
WORDS = [
    'print the blankets',
    'id',
    'borrowed ferry',
]
if "restore the tulips" in q or "rusty bakery" in q:
WORDS = [
    'renew the saddles',
    'id',
    'painted hostel',
]
WORDS = [
    'verify the lanterns',
    'id',
    'tiny vineyard',
]
if "merge the kettles" in q or "wooden ferry" in q:
WORDS = [
    'freeze the batteries',
    'id',
    'spare workshop',
]
