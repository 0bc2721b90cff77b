"""Reads the struct declarations that a Go program keeps for reflection, from a 64-bit little-endian ELF file.

OpenAPI does not tell a pointer from a value, nor give `omitempty` or protobuf field numbers. The struct tags do.
"""

import re
import struct
from pathlib import Path
from typing import NamedTuple

POINTER, SLICE, STRUCT = 22, 23, 25
_STRUCT_SIZE, _UNCOMMON_SIZE, _FIELD_SIZE = 80, 16, 24


class GoField(NamedTuple):
    json_name: str
    json_options: list[str]
    number: int
    kind: int
    type_address: int


class GoTypes:
    def __init__(self, binary: Path):
        self._image = binary.read_bytes()
        self._base, start, size = self._type_section()
        self._types = start
        self.structs = dict(self._named_structs(start, size))

    def fields(self, address):
        first, count = self._read("QQ", address + 56)
        for index in range(count):
            name, field_type = self._read("QQ", first + index * _FIELD_SIZE)
            tags = dict(re.findall(r'(\w+):"([^"]*)"', self._name(name, tag=True)))
            json_name, *options = tags.get("json", "-").split(",")
            number = re.search(r",(\d+)", tags.get("protobuf", ""))
            kind = self._read("B", field_type + 23)[0] & 31
            yield GoField(json_name, options, int(number[1]) if number else 0, kind, field_type)

    def _read(self, layout, address):
        return struct.unpack_from("<" + layout, self._image, address - self._base)

    def _type_section(self):
        """The address at which the file is mapped, and the address and size of `.data.rel.ro`."""
        (table,) = struct.unpack_from("<Q", self._image, 0x28)
        entry_size, count, names_index = struct.unpack_from("<HHH", self._image, 0x3A)
        sections = [struct.unpack_from("<IIQQQQ", self._image, table + i * entry_size) for i in range(count)]
        for name, _, _, address, offset, size in sections:
            if self._image.startswith(b".data.rel.ro\0", sections[names_index][4] + name):
                return address - offset, address, size
        raise ValueError("expected a position-independent Go executable")

    def _named_structs(self, start, size):
        """A named struct's record is followed by its package's name and then its fields, which it points to."""
        words = memoryview(self._image)[start - self._base :][: size // 8 * 8].cast("Q")
        for index in range(len(words) - 12):
            address = start + index * 8
            if words[index + 7] == address + _STRUCT_SIZE + _UNCOMMON_SIZE and words[index + 2] >> 56 & 31 == STRUCT:
                name = self._name(self._types + self._read("i", address + 40)[0])
                package = self._name(self._types + self._read("i", address + _STRUCT_SIZE)[0])
                yield f"{package}.{name.partition('.')[2]}", address

    def _name(self, address, tag=False):
        flags = self._image[address - self._base]
        name, end = self._text(address - self._base + 1)
        if not tag:
            return name
        return self._text(end)[0] if flags & 2 else ""

    def _text(self, offset):
        length = shift = 0
        while True:
            byte = self._image[offset]
            length, shift, offset = length | (byte & 127) << shift, shift + 7, offset + 1
            if byte < 128:
                return self._image[offset : offset + length].decode(), offset + length
