"""The methods that only an annotation model has: CAVI, BBVI and Gibbs."""
