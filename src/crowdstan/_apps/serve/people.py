"""The labelers and the owner, and their links."""

import secrets
import unicodedata

from crowdstan._apps.serve.database import Database, Row
from crowdstan._apps.serve.refused import WRONG_LINK, Refused
from crowdstan._reading.names import id_key, index_of

_TOKEN_BYTES = 24
EVERYBODY = """
select l.*, count(q.id) as answers, avg(q.seconds) as seconds, total(q.price) as spent,
       (select count(*) from questions where labeler = l.id and state = 'skipped') as skips
from labelers l left join questions q on q.labeler = l.id and q.state = 'answered'
group by l.id
order by l.id
"""


def checked_name(name: str) -> str:
    tidy = "".join(map(id_key, index_of([name])))
    if not tidy or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in tidy):
        raise Refused(422, "A labeler needs a name on one line.")
    return tidy


class People:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.owner: str = database.setting("owner") or self.new_owner_link()

    def new_owner_link(self) -> str:
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        with self.database.transaction():
            self.database.set("owner", token)
        self.owner = token
        return token

    def invite(self, name: str) -> tuple[Row, bool]:
        """The labeler, and whether they are new. Inviting somebody again gives the same link."""
        name = checked_name(name)
        values = (name, secrets.token_urlsafe(_TOKEN_BYTES))
        with self.database.transaction() as connection:
            added = connection.execute(
                "insert or ignore into labelers (name, token) values (?, ?)", values
            )
        return self.database.rows("select * from labelers where name = ?", name)[
            0
        ], added.rowcount > 0

    def pause(self, name: str, paused: bool) -> None:
        self._change("update labelers set paused = ? where name = ?", paused, name)

    def new_link(self, name: str) -> str:
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        self._change("update labelers set token = ? where name = ?", token, name)
        return token

    def with_token(self, token: str) -> Row:
        found = self.database.rows("select * from labelers where token = ?", token)
        if not found:
            raise Refused(404, WRONG_LINK)
        if found[0]["paused"]:
            raise Refused(403, "This link is paused. The page will go on when it is resumed.")
        return found[0]

    def everybody(self) -> list[Row]:
        return self.database.rows(EVERYBODY)

    def _change(self, statement: str, value: object, name: str) -> None:
        with self.database.transaction() as connection:
            if not connection.execute(statement, (value, name)).rowcount:
                raise Refused(404, "There is no labeler of that name.")
