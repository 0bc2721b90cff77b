# Rules of a definition. Each row has the `schema` of a field, its `rule`, and `values` to create it with.
# With `old`, each value is also an update of that one. With `stored`, it is an update of a value that was stored before
# the rule was added. With no `values`, the definition itself is the probe. With `root`, the row is about the whole object.
- {schema: &int {type: integer}, rule: "self >= 1 && self % 2 == 1", values: [1, 2, -1]}
- {schema: *int, rule: {rule: "self <= 5", message: "at most five"}, values: [5, 6]}
- {schema: *int, rule: {rule: "self <= 5", messageExpression: "'%d is over five'.format([self])", reason: FieldValueForbidden}, values: [5, 6]}
- {schema: *int, rule: {rule: "self >= oldSelf", message: "only grows"}, old: 3, values: [2, 3, 4]}
- {schema: *int, rule: {rule: "oldSelf.hasValue() ? self == oldSelf.value() : self < 10", optionalOldSelf: true}, old: 3, values: [3, 4, 11]}
- {schema: *int, rule: "10 / self > 1", values: [0, 2, 10]}
- {schema: &number {type: number}, rule: "self > 0.5 && self <= 2", values: [0.25, 1, 2, 2.5]}
- {schema: *number, rule: "type(self) == double", values: [1, 1.5]}
- {schema: &text {type: string, maxLength: 64}, rule: {rule: "self == oldSelf", message: "is immutable"}, old: a, values: [a, b]}
- {schema: *text, rule: "self.startsWith('a') && !self.endsWith('z') && self.contains('-')", values: [a-b, a-z, ab]}
- {schema: *text, rule: "self.matches('^[a-z]+(-[a-z]+)*$')", values: [a-b, A, "a\n"]}
- {schema: *text, rule: "size(self) <= 3", values: [abc, abcd, "äöü"]}
- {schema: *text, rule: "self.lowerAscii() == self && self.trim() == self", values: [a, A, " a"]}
- {schema: *text, rule: "self.split('/').size() == 2 && self.split('/')[0] != ''", values: [a/b, /b, a]}
- {schema: *text, rule: "self.find('^[^/]+') != 'reserved.test'", values: [reserved.test/a, other/a, ""]}
- {schema: *text, rule: "self.findAll('[0-9]+').size() < 2", values: [a1, a1b2]}
- {schema: *text, rule: "isURL(self) && url(self).getScheme() == 'https' && url(self).getHostname().endsWith('.test')", values: ["https://a.test:8/x", "http://a.test", "no url"]}
- {schema: *text, rule: "isIP(self) && ip(self).family() == 4 && !ip(self).isLoopback()", values: [192.0.2.1, "::1", 127.0.0.1, 192.0.2.01]}
- {schema: *text, rule: "isCIDR(self) && cidr('192.0.2.0/24').containsCIDR(self)", values: [192.0.2.0/25, 192.0.0.0/16, x]}
- {schema: *text, rule: "isQuantity(self) && quantity(self).compareTo(quantity('1Gi')) <= 0", values: [1024Mi, 1.1G, 1 GB]}
- {schema: *text, rule: "isSemver(self) && semver(self).isGreaterThan(semver('1.2.3'))", values: [1.10.0, 1.2.3, v1]}
- {schema: *text, rule: "!format.dns1123Label().validate(self).hasValue()", values: [web, Web_1]}
- {schema: *text, rule: "duration(self) >= duration('1m')", values: [90s, 5s, soon]}
- {schema: *text, rule: "int(self) > 1", values: ["2", "1", x]}
- {schema: {type: string, format: duration}, rule: "self <= duration('1h')", values: [30m, 2h]}
- {schema: {type: string, format: date-time}, rule: "self > timestamp('2025-01-01T00:00:00Z')", values: ["2026-01-01T00:00:00Z", "2024-01-01T00:00:00+02:00"]}
- {schema: {type: string, format: byte, maxLength: 16}, rule: "size(self) == 3", values: [YWJj, YQ==]}
- {schema: {type: string, enum: [a, b]}, rule: "self != 'b'", values: [a, b, c]}
- {schema: {x-kubernetes-int-or-string: true}, rule: "type(self) == string ? self.endsWith('%') : self > 0", values: [1, 0, 5%, five]}
- {schema: &ints {type: array, maxItems: 8, items: *int}, rule: "self.isSorted() && self.sum() < 10", values: [[1, 2], [2, 1], [5, 6], []]}
- {schema: *ints, rule: "self.max() - self.min() < 3", values: [[1, 2], [1, 9], []]}
- {schema: *ints, rule: "self.all(i, v, v > i)", values: [[1, 2], [1, 1]]}
- {schema: *ints, rule: "self.filter(x, x > 1).map(x, x * 2).exists(x, x == 4)", values: [[1, 2], [1, 3]]}
- {schema: &texts {type: array, maxItems: 8, items: *text}, rule: "sets.contains(['a', 'b'], self)", values: [[a], [a, c], []]}
- {schema: *texts, rule: "self.indexOf('a') == self.lastIndexOf('a') && self.join(',') != 'b,c'", values: [[a], [a, a], [b, c]]}
- {schema: *texts, rule: {rule: "oldSelf.all(x, x in self)", message: "nothing may go"}, old: [a, b], values: [[b, a, c], [a]]}
- {schema: {<<: *texts, x-kubernetes-list-type: set}, rule: "self == oldSelf", old: [a, b], values: [[b, a], [a]]}
- {schema: &map {type: object, maxProperties: 8, additionalProperties: *text}, rule: "self.all(k, k != 'reserved' && self[k] != '')", values: [{a: b}, {reserved: b}, {a: ""}]}
- {schema: *map, rule: "self.team == 'blue'", values: [{team: blue}, {team: red}, {}]}
- {schema: &range {type: object, properties: {min: *int, max: *int, name: *text, on-call: *text, namespace: *text, mode: {type: string, default: auto}}},
   rule: {rule: "self.min <= self.max", fieldPath: .max, message: "below min"}, values: [{min: 1, max: 2}, {min: 3, max: 2}, {min: 1}]}
- {schema: *range, rule: {rule: "has(self.min) != has(self.name)", reason: FieldValueRequired, message: "one of them"}, values: [{min: 1}, {}, {min: 1, name: a}]}
- {schema: *range, rule: "self.?min.orValue(0) < self.?max.orValue(1)", values: [{}, {min: 1}]}
- {schema: *range, rule: "!has(self.on__dash__call) || self.on__dash__call != self.__namespace__", values: [{on-call: a, namespace: b}, {on-call: a, namespace: a}]}
- {schema: *range, rule: "self.mode == 'auto' || has(self.max)", values: [{}, {mode: fixed}]}
- {schema: *range, rule: {rule: "!has(oldSelf.name) || has(self.name)", message: "stays once set"}, old: {name: a}, values: [{name: b}, {}]}
- {schema: *range, rule: "self.min < 5", values: [{min: text}, {min: 9, name: 1}]}
- {schema: {type: array, maxItems: 8, items: *range}, rule: {rule: "self.all(a, self.exists_one(b, a.name == b.name))", reason: FieldValueDuplicate}, values: [[{name: a}, {name: b}], [{name: a}, {name: a}]]}
- {schema: {type: array, maxItems: 8, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: *text,
   size: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf"}]}}}}, rule: "size(self) > 0", old: [{name: a, size: 2}], values: [[{name: b, size: 1}, {name: a, size: 1}], [{name: b, size: 1}], []]}
- {schema: {type: string, nullable: true}, rule: "self != ''", values: [null, ""]}
- {schema: *int, rule: "self >"}
- {schema: *int, rule: "self + 1"}
- {schema: *int, rule: "self.nosuchfunction()"}
- {schema: *range, rule: "self.mni < 5"}
- {schema: *text, rule: "self > 5"}
- {schema: *int, rule: {rule: "self > 0", messageExpression: "self"}}
- {schema: *range, rule: {rule: "true", fieldPath: .nothing}}
- {schema: {type: array, items: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}, rule: "true"}
- {schema: {type: integer, default: 0}, rule: "self > 0"}

# Ratcheting
- {schema: *int, rule: "self < 5", stored: 7, values: [7, 8, 4]}
- {schema: *int, rule: "self < 5 && oldSelf < 100", stored: 7, values: [7, 4]}
- {schema: *int, rule: {rule: "self < 5 || oldSelf.hasValue() && oldSelf.value() >= 5", optionalOldSelf: true}, stored: 7, values: [7, 8, 4]}
- {schema: *int, rule: "1 / (self - 7) < 5", stored: 7, values: [7, 8]}
- {schema: *range, rule: "self.min < 5", stored: {min: 7}, values: [{min: 7}, {min: 7, max: 1}]}
- {schema: {type: object, properties: {a: &small {type: integer, x-kubernetes-validations: [{rule: "self < 5"}]}, b: *int}}, rule: "true", stored: {a: 7}, values: [{a: 7, b: 1}, {a: 8}]}
- {schema: {type: array, maxItems: 8, items: *small}, rule: "true", stored: [7, 1], values: [[7, 1], [7, 2], [1, 7]]}
- {schema: {type: array, maxItems: 8, x-kubernetes-list-type: set, items: *small}, rule: "true", stored: [7, 1], values: [[7, 1], [1, 7], [7]]}
- {schema: {type: object, maxProperties: 8, additionalProperties: *small}, rule: "true", stored: {a: 7}, values: [{a: 7, b: 1}, {a: 7, b: 7}]}
- {schema: {type: array, maxItems: 8, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: *text, size: *small}}},
   rule: "size(self) < 2", stored: [{name: a, size: 7}, {name: b}], values: [[{name: b}, {name: a, size: 7}], [{name: a, size: 7}], [{name: c, size: 7}]]}
- {schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: *int}}, rule: "self.a < 5", stored: {a: 7, b: 1}, values: [{a: 7, b: 1}]}
- {schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: *int}}, rule: "self.a < 5", stored: {a: 7}, values: [{a: 7}]}

# Messages, reasons and paths
- {schema: *int, rule: {rule: "self < 5", messageExpression: "'got ' + ['a', 'b'][self - 5]", message: " plain "}, values: [5, 9]}
- {schema: *int, rule: {rule: "self < 5", messageExpression: "self == 5 ? ' ' : self == 6 ? 'a\\nb' : ' c '"}, values: [5, 6, 7]}
- {schema: *int, rule: {rule: "self >= oldSelf", messageExpression: "'was %d'.format([oldSelf])"}, old: 3, values: [2]}
- {schema: *int, rule: {rule: "self < 5", messageExpression: "'was %d'.format([oldSelf])"}, old: 3, values: [7]}
- {schema: *int, rule: [{rule: "self < 5", messageExpression: "'was %d'.format([oldSelf])"}, {rule: "oldSelf > 0"}], old: 3, values: [7]}
- {schema: *int, rule: {rule: "self < oldSelf.orValue(5)", optionalOldSelf: true, messageExpression: "'below %d'.format([oldSelf.orValue(5)])"}, old: 3, values: [7]}
- {schema: *int, rule: {rule: "self < oldSelf.orValue(5)", optionalOldSelf: true, messageExpression: "oldSelf.hasValue() ? 'some' : 'none'"}, old: 3, values: [7]}
- {schema: *int, rule: {rule: "oldSelf.hasValue()", optionalOldSelf: true, messageExpression: "'new %d'.format([self])"}, old: 3, values: [7]}
- {schema: *int, rule: [{rule: "self < 5", reason: FieldValueDuplicate}, {rule: " self < 6 "}, {rule: "self < 7", reason: FieldValueRequired}], values: [5, 7]}
- {schema: *map, rule: {rule: "false", fieldPath: "['a.b']"}, values: [{}]}
- {schema: *map, rule: {rule: "false", fieldPath: .a}, values: [{}]}
- {schema: {type: object, properties: {labels: *map, a.b: *range}}, rule: [{rule: "false", fieldPath: ".labels['x']"}, {rule: "false", fieldPath: "['a.b'].on-call"}], values: [{}]}
- {schema: {type: object, maxProperties: 8, additionalProperties: *small}, rule: "true", values: [{a.b: 7}]}
- {schema: {<<: *text, pattern: "^a"}, rule: "self == 'a'", values: [b]}
- {schema: {type: string, maxLength: 1}, rule: "self == 'a'", values: [bb]}
- {schema: {type: object, required: [a], properties: {a: *int}}, rule: "false", values: [{}]}
- {schema: {<<: *ints, x-kubernetes-list-type: set}, rule: "size(self) < 2", values: [[1, 1]]}

# The whole object
- {root: true, schema: *int, rule: "self.metadata.name == 'new' && self.kind == 'Thing' && self.apiVersion.endsWith('/v1') && self.spec.field > 1", values: [1, 2]}
- {root: true, schema: *int, rule: {rule: "self.spec.field > 1", fieldPath: .spec.field}, values: [1]}
- {root: true, schema: *int, rule: "self.spec == oldSelf.spec", old: 1, values: [1, 2]}
- {root: true, schema: *int, rule: "self.spec.field < 5", stored: 7, values: [7, 8]}
- {root: true, schema: *int, rule: "!has(self.metadata.generateName)", values: [1]}
- {root: true, schema: *int, rule: "has(self.metadata.labels)"}
- {root: true, schema: *int, rule: "self.metadata.__namespace__ == 'a'"}

# Types from the schema
- {schema: {type: boolean}, rule: self, values: [true, false]}
- {schema: {type: number}, rule: "self * 2.0 == 2.0", values: [1, 1.5]}
- {schema: {type: object, properties: {ratio: *number}}, rule: "self.ratio + 0.5 > 1", values: [{ratio: 1}, {ratio: 0}]}
- {schema: {type: string, format: date}, rule: "self.getFullYear() == 2025", values: ["2025-02-01", "2024-02-01"]}
- {schema: {type: string, format: date-time}, rule: "self - oldSelf >= duration('1h')", old: "2025-01-01T00:00:00Z", values: ["2025-01-01T02:00:00+02:00", "2025-01-01T01:00:00.5Z"]}
- {schema: {type: string, format: duration}, rule: "self == duration('48h')", values: [2d, 48h, 2 days, 1w, 47h60m]}
- {schema: {type: string, format: byte, maxLength: 16}, rule: "self == b'a\\x00b'", values: [YQBi, YQBj]}
- {schema: {type: array, maxItems: 4, items: {type: string, format: duration}}, rule: "self.sum() < duration('1m') && self.max() > duration('1s')", values: [[10s, 20s], [40s, 20s]]}
- {schema: {x-kubernetes-int-or-string: true}, rule: "self == 1 || self == '1%'", values: [1, 1%, 2, "1"]}
- {schema: {x-kubernetes-int-or-string: true}, rule: "self > 1", values: [2, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "quantity(string(self)).isLessThan(quantity('2'))", values: [1, 1500m, 2]}
- {schema: {type: object, properties: {a: {type: string, nullable: true}}}, rule: "!has(self.a)", values: [{a: null}, {a: b}]}
- {schema: {type: array, maxItems: 4, items: {type: integer, nullable: true}}, rule: "self.all(x, dyn(x) != null)", values: [[1], [1, null]]}
- {schema: {type: object, x-kubernetes-preserve-unknown-fields: true}, rule: "self == oldSelf", old: {a: [1]}, values: [{a: [1]}, {a: [2]}]}
- {schema: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}, rule: "self.kind == 'Pod' && self.metadata.name == 'a'",
   values: [{apiVersion: v1, kind: Pod, metadata: {name: a}}, {apiVersion: v1, kind: Job, metadata: {name: a}}]}
- {schema: {type: object, properties: {a.b: *int, c/d: *int, e__f: *int, if: *int, namespace: *int}}, rule: "self.a__dot__b + self.c__slash__d + self.e__underscores__f + self.__if__ + self.namespace == 5",
   values: [{a.b: 1, c/d: 1, e__f: 1, if: 1, namespace: 1}, {a.b: 1, c/d: 1, e__f: 1, if: 1, namespace: 2}]}
- {schema: {type: object, properties: {foo_bar: *map, fooBar: *map, FooBarEntry: *int}}, rule: "has(self.foo_bar) == has(self.fooBar) && !has(self.FooBarEntry)", values: [{}, {fooBar: {}}]}
- {schema: {type: object, properties: {rows: {type: array, maxItems: 4, items: {type: array, maxItems: 4, items: {type: boolean}}}}}, rule: "self.rows[0][0]", values: [{rows: [[true]]}, {rows: [[false]]}]}
- {schema: {type: object, properties: {groups: {type: object, maxProperties: 4, additionalProperties: {type: array, maxItems: 4, items: *range}}}},
   rule: "self.groups.all(k, self.groups[k].all(r, r.on__dash__call in ['a', r.name]))", values: [{groups: {x: [{on-call: b, name: b}]}}, {groups: {x: [{on-call: b, name: c}]}}]}
- {schema: *map, rule: "self.all(k, v, k != v) && !has(self.team) && self[?'a-b'].orValue('') == ''", values: [{a: b}, {a: a}, {team: b}, {a-b: c}]}
- {schema: *range, rule: {rule: "oldSelf.?name.orValue('a') == self.name", optionalOldSelf: true}, old: {name: a}, values: [{name: a}, {name: b}]}
- {schema: *texts, rule: {rule: "oldSelf.optMap(old, size(old)).orValue(1) == size(self)", optionalOldSelf: true}, old: [a], values: [[b], []]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "self.endsWith('%')", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "self.matches('^a')", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "size(self) > 1", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "self.lowerAscii() == 'a'", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "self + 1 > 2", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "isQuantity(self)", values: [1, a]}
- {schema: {x-kubernetes-int-or-string: true, maxLength: 9}, rule: "self.split('a').size() > 0", values: [1, a]}
- {schema: *text, rule: "cidr('192.0.2.0/24').containsIP(self)", values: [192.0.2.1, 192.0.3.1, x]}
- {schema: *text, rule: "cidr('192.0.2.0/24').containsCIDR(self)", values: [x]}

# Sets and map lists
- {schema: &set {<<: *texts, x-kubernetes-list-type: set}, rule: "self == ['a', 'b'] && self[0] == 'b'", values: [[b, a], [a, b], [b]]}
- {schema: *set, rule: "['a', 'b'] == self", values: [[b, a], [a, b]]}
- {schema: *set, rule: "size(self + ['a']) == 2", values: [[a, b], [b], [b, c]]}
- {schema: *set, rule: "self + oldSelf == self", old: [a], values: [[b, a], [b]]}
- {schema: *texts, rule: "self == oldSelf", old: [a, b], values: [[b, a], [a, b]]}
- {schema: &holder {type: object, properties: {tags: *set, name: *text}}, rule: "self == oldSelf", old: {tags: [a, b]}, values: [{tags: [b, a]}, {tags: [b, a], name: a}]}
- {schema: *holder, rule: "self.tags != oldSelf.tags", old: {tags: [a, b]}, values: [{tags: [b, a]}, {tags: [b]}]}
- {schema: {type: array, maxItems: 3, items: *holder}, rule: "self.all(a, self.exists_one(b, a.tags == b.tags))", values: [[{tags: [a, b]}, {tags: [b, a]}], [{tags: [a]}, {tags: [b]}]]}
- {schema: &named {type: array, maxItems: 4, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: *text, size: *int}}},
   rule: "self == oldSelf", old: [{name: a, size: 1}, {name: b}], values: [[{name: b}, {name: a, size: 1}], [{name: b}, {name: a, size: 2}]]}
- {schema: *named, rule: "size(oldSelf + self) == 2 && (oldSelf + self)[0].size == 2", old: [{name: a, size: 1}], values: [[{name: b}, {name: a, size: 2}], [{name: b}, {name: a, size: 1}]]}
- {schema: *named, rule: "oldSelf.all(x, x in self)", old: [{name: a, size: 1}], values: [[{name: b}, {name: a, size: 1}], [{name: a, size: 2}]]}
- {schema: {type: object, maxProperties: 4, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf"}]}}, rule: "true", old: {a: 2}, values: [{a: 1}, {b: 1}]}

# Definitions
- {schema: *int, rule: " "}
- {schema: *int, rule: "true &&\ntrue"}
- {schema: *int, rule: {rule: "true &&\ntrue", messageExpression: "'a'"}}
- {schema: *int, rule: {rule: "true &&\ntrue", message: a}}
- {schema: *int, rule: {rule: "self >", message: " "}}
- {schema: *int, rule: {rule: "true", message: "a\nb"}}
- {schema: *int, rule: {rule: "true", messageExpression: " "}}
- {schema: *int, rule: {rule: "self >", messageExpression: "self >"}}
- {schema: *int, rule: {rule: "true", messageExpression: "'a' + self"}}
- {schema: *int, rule: {rule: "true", reason: Invalid}}
- {schema: *int, rule: {rule: "true", optionalOldSelf: true}}
- {schema: *int, rule: {rule: "true", optionalOldSelf: false}}
- {schema: *int, rule: {rule: "self == oldSelf", optionalOldSelf: true}}
- {schema: *int, rule: "oldSelf.hasValue()"}
- {schema: *int, rule: "self == 1.0"}
- {schema: *number, rule: "self == 1"}
- {schema: *text, rule: "self.matches('(')"}
- {schema: *text, rule: "self != null"}
- {schema: *range, rule: "self != null"}
- {schema: *range, rule: "has(self.mni)"}
- {schema: *range, rule: "self.?mni.hasValue()"}
- {schema: *range, rule: "self['min'] == 1"}
- {schema: *range, rule: "size(self) > 0"}
- {schema: *range, rule: "self.all(k, true)"}
- {schema: *range, rule: "'min' in self"}
- {schema: *range, rule: "[self.min, self.name].size() == 2"}
- {schema: *range, rule: "self.on-call == 'a'"}
- {schema: *range, rule: {rule: "true", fieldPath: min}}
- {schema: *range, rule: {rule: "true", fieldPath: " "}}
- {schema: *range, rule: {rule: "true", fieldPath: .min.more}}
- {schema: *ints, rule: {rule: "true", fieldPath: "[0]"}}
- {schema: *named, rule: "self.all(x, x.nmae != '')"}
- {schema: {type: object, properties: {a: *range, b: *range}}, rule: "self.a == self.b"}
- {schema: {type: object, properties: {rows: {type: array, maxItems: 4, items: *named}}}, rule: "self.rows[0][0].nmae == 'a'"}
- {schema: {x-kubernetes-int-or-string: true}, rule: self}
- {schema: {x-kubernetes-preserve-unknown-fields: true}, rule: "true"}
- {schema: {type: object, x-kubernetes-preserve-unknown-fields: true}, rule: "has(self.a)"}
- {schema: {type: object, properties: {a: {x-kubernetes-preserve-unknown-fields: true}}}, rule: "has(self.a)"}
- {schema: {type: object, additionalProperties: true}, rule: "has(self.a)"}
- {schema: {type: integer, allOf: [{x-kubernetes-validations: [{rule: "self > 0"}]}]}, rule: "true"}
- {schema: {type: array, maxItems: 4, x-kubernetes-list-type: set, items: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}, rule: "true"}
- {schema: {type: array, maxItems: 4, items: {type: integer, x-kubernetes-validations: [{rule: "oldSelf.hasValue()", optionalOldSelf: true}]}}, rule: "true"}
- {schema: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: " "}]}}}, rule: "self >"}
- {schema: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: "self >"}]}}}, rule: "self >"}
- {schema: {type: integer, default: 1}, rule: "self > oldSelf"}
- {schema: {type: integer, default: 1}, rule: {rule: "oldSelf.hasValue()", optionalOldSelf: true}}
- {schema: {type: integer, default: 1}, rule: "self >"}
- {schema: {type: object, default: {a: 7}, properties: {a: *small}}, rule: "true"}
- {schema: {type: array, items: {type: string}}, rule: "self.all(a, self.all(b, a.contains(b)))"}

# Estimated costs, at both sides of the budget
- {schema: {type: array, maxItems: 1999999, items: *int}, rule: "self.all(x, x > 0)"}
- {schema: {type: array, maxItems: 2000000, items: *int}, rule: "self.all(x, x > 0)"}
- {schema: {type: array, items: *int}, rule: "self.all(x, x > 0)"}
- {schema: {type: array, items: {type: string}}, rule: "self.all(x, x.startsWith('a'))"}
- {schema: {type: array, maxItems: 10, items: {type: string}}, rule: "self.all(x, x.matches('^[a-z]+$'))"}
- {schema: {type: array, maxItems: 20, items: {type: string}}, rule: "self.all(x, x.matches('^[a-z]+$'))"}
- {schema: {type: array, maxItems: 20, items: *text}, rule: "self.all(x, x.matches('^[a-z]+$'))"}
- {schema: {type: array, maxItems: 500, items: *range}, rule: "self.all(a, self.exists_one(b, a.name == b.name))"}
- {schema: {type: array, maxItems: 600, items: *range}, rule: "self.all(a, self.exists_one(b, a.name == b.name))"}
- {schema: {type: array, items: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "self.contains('a')"}]}}, rule: "true"}
- {schema: {type: array, items: {type: string, enum: [a, b], x-kubernetes-validations: [{rule: "self.contains('a')"}]}}, rule: "true"}
- {schema: {type: array, items: {type: object, required: [quite-a-long-name], properties: {quite-a-long-name: *text}, x-kubernetes-validations: [{rule: "self.quite__dash__a__dash__long__dash__name.contains('a')"}]}}, rule: "true"}
- {schema: {type: object, additionalProperties: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}, rule: "true"}
- {schema: {type: array, maxItems: 1999999, items: *int}, rule: [&dear {rule: "self.all(x, x > 0)"}, *dear, *dear, *dear, *dear, *dear, *dear, *dear, *dear, *dear, *dear]}
- {schema: *int, rule: {rule: "self < 5", messageExpression: "'got ' + string(self)"}}
- {schema: *text, rule: {rule: "self == ''", messageExpression: "'got ' + self"}}
- {schema: *range, rule: "self.?name == oldSelf.?name"}
- {schema: *range, rule: "self.?min == oldSelf.?min"}
- {schema: *text, rule: "quantity(self) != quantity('1')"}
- {schema: *text, rule: "url(self).getHost().contains('a')"}
- {schema: *texts, rule: "self.map(x, x + 'a').join().size() > 0"}
- {schema: *named, rule: "self.filter(x, x.size > 0).all(x, x.name.matches('a'))"}
- {root: true, schema: *int, rule: "self.metadata.name.matches('^[a-z]+$') && self.metadata.name.size() < 9"}
- {root: true, schema: *int, rule: "self.metadata.name.contains(self.kind)"}
