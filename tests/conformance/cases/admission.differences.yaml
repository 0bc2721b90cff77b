# Recorded cases and expressions whose answers differ from the real server's, under the reason.

An invalid value is shown in wire format, and not with the names of its Go fields: [edge-standards-26]

The types inside a list of lists are not checked: [written-cel-170]

It can't be evaluated, and warns:
- "'%e'.format([1234.5]) == '1.234500e+03'"
