"""Reading a page's data with no browser."""

import json
import re


def read_runs(path):
    data = re.search(r'<script id="data" type="application/json">(.*?)</script>', path.read_text("utf-8"))[1]
    return [Run(run) for run in json.loads(data)]


class Run:
    def __init__(self, data):
        self.data = data
        self.texts = data["texts"]
        self.marks = [(mark["type"], self.texts[mark["text"]]) for mark in data["marks"]]

    def subject(self, kind, name):
        (found,) = [each for each in self.data["subjects"] if each["kind"] == kind and each["name"] == name]
        return found

    def time(self, place):
        return max([self.data["start"], *(time for first, time in self.data["instants"] if first <= place)])

    def states(self, kind, name):
        return [(self.time(at), state, self.texts[detail]) for at, state, detail in self.subject(kind, name)["states"]]

    def writes(self, kind, name):
        writes = self.subject(kind, name)["writes"]
        return [(self.texts[headline], [self.texts[line] for line in lines]) for _, _, headline, lines in writes]

    def reasons(self, pod):
        return [self.texts[reason] for reason in self.subject("Pod", pod)["reasons"]]

    def remarks(self):
        return [self.texts[row[7]] for row in self.data["rows"] if len(row) > 7 and self.texts[row[7]]]
