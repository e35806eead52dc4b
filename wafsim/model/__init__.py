"""The plain records that flow through wafsim, and the errors shown to users."""
