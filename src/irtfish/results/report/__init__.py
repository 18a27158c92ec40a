"""report.html: charts as plain marks, their drawing by Matplotlib, and the pages around them."""
