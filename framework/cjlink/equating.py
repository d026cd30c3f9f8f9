"""Read and write the banks that equating takes and gives."""

from cjlink.workflows.equate.bank_file import read_bank, write_bank

__all__ = ["read_bank", "write_bank"]
