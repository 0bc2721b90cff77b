# Recorded cases and expressions whose answers differ from the real server's, under the reason.

An invalid value is shown in wire format, and not with the names of its Go fields: [edge-standards-26]

The types inside a list of lists are not checked: [written-cel-170]

It can't be evaluated, and warns:
- "'%e'.format([1234.5]) == '1.234500e+03'"
- "{'a': 1u}.transformMap(k, v, v).a + 1u == 2u"
- "{'a': 1}.transformMap(k, v, optional.of(v)).a.hasValue()"
- "{'a': 1, 'a': 2}.size() == 1"

The library takes no number with a fraction as a key:
- "{1.5: 'a'}.size() == 1"

Durations reach Kubernetes' functions in whole microseconds:
- "string(duration('1ns')) == '0.000000001s'"
