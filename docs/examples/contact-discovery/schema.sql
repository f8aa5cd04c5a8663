-- An application's users and sessions. The triggers log every key that comes or goes, for server.mjs to follow.
PRAGMA journal_mode = WAL;
CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT UNIQUE, phone TEXT UNIQUE);
CREATE TABLE sessions (token TEXT PRIMARY KEY, user TEXT NOT NULL);
CREATE TABLE changes (position INTEGER PRIMARY KEY AUTOINCREMENT, email TEXT, phone TEXT);

CREATE TRIGGER joined AFTER INSERT ON users BEGIN
  INSERT INTO changes (email, phone) VALUES (new.email, new.phone);
END;
CREATE TRIGGER edited AFTER UPDATE ON users BEGIN
  INSERT INTO changes (email, phone) VALUES (old.email, old.phone), (new.email, new.phone);
END;
CREATE TRIGGER gone AFTER DELETE ON users BEGIN
  INSERT INTO changes (email, phone) VALUES (old.email, old.phone);
END;
