CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL, details TEXT);
CREATE INDEX by_customer ON orders (customer, price);
CREATE TABLE changes (id INTEGER, difference REAL);
CREATE TRIGGER note AFTER UPDATE ON orders BEGIN INSERT INTO changes VALUES (new.id, new.price - old.price); END;
CREATE VIRTUAL TABLE words USING fts5 (item);

WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
INSERT INTO orders
SELECT n, n * 7919 % 53, printf('item %d of kind %x', n, n % 17), n * 31 % 1000 / 7.0, json_object('size', n % 9)
FROM numbers;
INSERT INTO words SELECT item FROM orders;
UPDATE orders SET price = round(price * 1.1, 2) WHERE customer % 3 = 0;
DELETE FROM orders WHERE id % 11 = 0;
ANALYZE;

SELECT customer, count(*), sum(price), max(item) FROM orders GROUP BY customer ORDER BY 3 DESC LIMIT 10;
SELECT id, avg(price) OVER (PARTITION BY customer ORDER BY id ROWS 3 PRECEDING) FROM orders ORDER BY 2 DESC, 1 LIMIT 10;
SELECT count(*), total(difference) FROM orders JOIN changes USING (id) WHERE item LIKE '%kind a';
SELECT details ->> 'size' AS size, count(DISTINCT customer) FROM orders GROUP BY size;
SELECT count(*) FROM words WHERE words MATCH 'kind AND f';
SELECT date('2001-02-03', '+' || max(id) || ' days') FROM orders;
VACUUM;
PRAGMA integrity_check;
