"""Second-level models on arrays: linear heads, trees and blend weights. No torch."""
