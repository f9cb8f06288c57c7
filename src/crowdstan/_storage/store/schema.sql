create table settings (name text primary key, value text not null);
create table items (
  id integer primary key,
  name text not null unique,
  text text not null,
  image text not null,  -- A path within the folder of images, or ''.
  gold text
);
create table labelers (
  id integer primary key,
  name text not null unique,
  token text not null unique,
  paused integer not null default 0
);
create table questions (
  id integer primary key,
  item integer not null references items,
  labeler integer not null references labelers,
  asked text,  -- A class, or null for "which class is it?".
  state text not null default 'open' check (state in ('open', 'answered', 'skipped', 'expired')),
  issued real not null,  -- Seconds since 1970, as is closed.
  closed real,
  answer text,  -- 'yes', 'no' or a class.
  seconds real
);
create index by_labeler on questions (labeler, state, closed);
create index still_open on questions (issued) where state = 'open';

create view asked as
select q.id, i.name as item, l.name as labeler, q.asked as question, q.state, q.answer, q.seconds
from questions q join items i on i.id = q.item join labelers l on l.id = q.labeler;

create view votes as
select item, labeler, question,
       case when question is not null then answer end as answer,
       case when question is null then answer end as label,
       seconds
from asked where state = 'answered' order by id;
