"""A page's forms, filled in as a browser would send them, and a count of what they made."""

from html.parser import HTMLParser

from sqlalchemy import func, select

TABLES = {
    "judgements": ("j.csv", b"listener,recording,answer\nL1,a,x\nL1,b,y\n"),
    "scores": ("s.csv", b"recording,speaker,label,system,answer\na,s,x,m,x\nb,t,y,m,y\n"),
}
"""The files of an uploaded comparison."""


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._fields, self._textarea, self._select = {}, {}, None, None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self._fields = self.forms[given.get("action", "")] = {}
        elif tag == "input" and given.get("type") in ("checkbox", "radio"):
            if "checked" in given:
                self._fields[given["name"]] = given.get("value", "on")
        elif tag == "input" and given.get("type") != "file":
            self._fields[given["name"]] = given.get("value", "")
        elif tag == "textarea":
            self._textarea = given["name"]
            self._fields[self._textarea] = ""
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self._fields):
            self._fields[self._select] = given["value"]

    def handle_data(self, data):
        if self._textarea:
            self._fields[self._textarea] += data

    def handle_endtag(self, tag):
        self._textarea = None


def form_on(reply, action=""):
    """The fields of the page's form that posts to `action`, or to the page itself."""
    parser = _Forms()
    parser.feed(reply.text)
    return parser.forms[action]


def count(db, table):
    db.rollback()
    return db.scalar(select(func.count()).select_from(table))
