-- From version 1 of the store to version 2. A new store is made as version 1, and then upgraded.
alter table items add column digest text not null default '';  -- The picture's SHA-256, or ''.
alter table items add column withdrawn integer not null default 0;
alter table questions add column price real;
-- 1 where the question was taken back, so that not even a late answer counts.
alter table questions add column void integer not null default 0;
create index by_item on questions (labeler, item);
create index by_state on questions (state, price);

drop view asked;
create view asked as
select q.id, i.name as item, l.name as labeler, q.asked as question, q.state, q.answer, q.seconds,
       q.price, i.withdrawn
from questions q join items i on i.id = q.item join labelers l on l.id = q.labeler;

pragma user_version = 2;
