-- Tables, an index, a trigger, joins, grouping and a window.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount REAL);
CREATE TABLE log(id, what);
CREATE INDEX by_customer ON orders(customer);
CREATE TRIGGER removal AFTER DELETE ON orders BEGIN INSERT INTO log VALUES(old.id, 'removed'); END;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
INSERT INTO orders SELECT i, printf('c%02d', i * 31 % 47), i * 1.25 FROM n;
UPDATE orders SET amount = amount * 2 WHERE customer LIKE 'c1%';
DELETE FROM orders WHERE id % 10 = 0;
SELECT customer, sum(amount), rank() OVER (ORDER BY sum(amount)) FROM orders GROUP BY customer LIMIT 3;
SELECT count(*), json_object('last', max(log.id)) FROM log JOIN orders ON orders.id = log.id + 1;
