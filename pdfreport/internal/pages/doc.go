// Package pages lays out a report: one file for each topic, and a book that they write in.
package pages
