"""What a pod finds on its node: a machine with files and units, an address, and the objects that it reads."""
