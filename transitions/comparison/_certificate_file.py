"""The two ends of a certificate file."""

from transitions.certificates import load_certificate
from transitions.io.certificate_writer import save_certificate as save

__all__ = ["load_certificate", "save"]
