"""Packets to exchanges: link layers, TCP reassembly and the table of connections."""
