create user shop;
create database shop owner shop;
\connect shop shop
create table stock as select id, 1000000 as quantity from generate_series(1, 10) as id;
create table products as select id, md5(id::text) as name, id % 50 as price from generate_series(1, 1000) as id;
-- A sleep stands in for a bad plan, which would take the CPU from the other servers on this machine.
create table search_cost as select 0.0 as seconds;
create function search_products(word text) returns setof products language sql as
  'select pg_sleep(seconds) from search_cost; select * from products where strpos(name, word) > 0';
