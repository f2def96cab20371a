-- One each: all three keep their migrations in a table of the same name.
CREATE DATABASE mlflow;
CREATE DATABASE prefect;
CREATE DATABASE studies;
