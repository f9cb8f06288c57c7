-- From version 2 of the store to version 3.
alter table items add column sides text not null default '';  -- JSON, where it is a comparison.
alter table questions add column swapped integer not null default 0;  -- The second side came first.
-- 1 for a second answer to one question, which version 2 could store.
alter table questions add column doubled integer not null default 0;

update questions set doubled = 1 where id in (
  select id from (
    select id, row_number() over (partition by labeler, item, asked order by state, id) as place
    from questions where state in ('answered', 'open')
  ) where place > 1
);
update questions set state = 'expired', void = 1, doubled = 0 where doubled and state = 'open';
create unique index one_vote on questions (labeler, item, ifnull(asked, ''))
where state in ('open', 'answered') and not doubled;

pragma user_version = 3;
